//go:build !unix

package testservers

import (
	"fmt"
	"os/exec"
)

func detach(*exec.Cmd, string) error { return fmt.Errorf("test servers are %w", ErrUnavailable) }
