// Package crashtest holds a test that kills running loopline processes at random moments, and checks that nothing is lost.
//
// The lines use resume, delta, prune, syncrepl, unique, sequence and ref. They write to SQLite, PostgreSQL, OpenLDAP and files, with
// and without threads, and with the state apart or in a target. Between runs the source changes, and may take changes back. A kill
// counts only if it cuts the work short, and each combination must leave its target part written at least once. The test requires that:
//
//   - after each whole run, the target equals the source;
//   - with the state in the only target's database, no insert is repeated;
//   - the journal, replayed on the old target, gives the new one, apart from changes in doubt;
//   - no login or number is ever seen with two people;
//   - a killed upgrade of the state's format leaves the old format whole.
//
// LOOPLINE_CRASH_KILLS is the least number of kills, 30 by default. LOOPLINE_CRASH_SEED chooses the changes to the sources
// and the moments, 1 by default. Where in the code a moment falls also depends on the machine.
package crashtest
