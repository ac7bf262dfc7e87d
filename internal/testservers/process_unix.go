//go:build unix

package testservers

import (
	"errors"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// detach gives cmd a process group of its own, so that a Ctrl-C reaches the server's clients first, and makes it
// run as owner if that is not empty.
func detach(cmd *exec.Cmd, owner string) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if owner == "" {
		return nil
	}
	account, err := user.Lookup(owner)
	if err != nil {
		return err
	}
	uid, uidErr := strconv.ParseUint(account.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(account.Gid, 10, 32)
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return errors.Join(uidErr, gidErr)
}
