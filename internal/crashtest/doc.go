// Package crashtest holds a test that kills running loopline processes at random moments, and checks that nothing is lost.
//
// LOOPLINE_CRASH_KILLS is the least number of kills, 30 by default. LOOPLINE_CRASH_SEED chooses the changes to the sources
// and the moments, 1 by default. Where in the code a moment falls also depends on the machine.
package crashtest
