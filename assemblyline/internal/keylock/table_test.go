package keylock

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/loopline/loopline/assemblyline/internal/errs"
	"github.com/loopline/loopline/connector"
)

// start runs body beside the test, until it ends or must wait. The channel gets its error.
func start(body func() error) chan error {
	ended := make(chan error, 1)
	go func() { ended <- body() }()
	synctest.Wait()
	return ended
}

func ok(t *testing.T, failures ...error) {
	t.Helper()
	if err := errors.Join(failures...); err != nil {
		t.Fatal(err)
	}
}

func TestALockIsHeldUntilEachUseIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var l Table
		ctx := t.Context()
		first, second := &holder{}, &holder{}
		ok(t, l.take(ctx, first, "a"), l.take(ctx, first, "a"), l.take(ctx, second, "b"))
		waiter := start(func() error { return l.take(ctx, second, "a") })
		l.release([]string{"a"})
		synctest.Wait()
		if len(waiter) != 0 {
			t.Fatal("the lock was taken while one use was left")
		}
		l.release([]string{"a"})
		ok(t, <-waiter)
		l.release([]string{"a", "b"})
		if len(l.byKey) != 0 {
			t.Fatal("some locks are left")
		}
	})
}

func TestOnlyTheWaitThatClosesACircleIsRefused(t *testing.T) {
	for threads := 2; threads <= 4; threads++ {
		synctest.Test(t, func(t *testing.T) {
			var l Table
			ctx := t.Context()
			holders := make([]holder, threads)
			for i := range holders {
				ok(t, l.take(ctx, &holders[i], strconv.Itoa(i)))
			}
			waiting, giveUp := context.WithCancel(ctx)
			defer giveUp()
			for i := range threads - 1 {
				if len(start(func() error { return l.take(waiting, &holders[i], strconv.Itoa(i+1)) })) != 0 {
					t.Fatal("a wait that closes no circle has ended")
				}
			}
			closing := func() error { return l.take(ctx, &holders[threads-1], "0") }
			if !errs.Is[*connector.Conflict](closing()) {
				t.Fatal("the wait that closes the circle is no conflict")
			}

			giveUp()
			synctest.Wait()
			waiter := start(closing)
			l.release([]string{"0"})
			ok(t, <-waiter)
		})
	}
}
