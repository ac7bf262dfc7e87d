//go:build !unix

package main

import "os"

// peakBytes is unknown here, and no target for memory holds.
func peakBytes(*os.ProcessState) int { return 0 }
