package parallel

import (
	"sync"
	"testing"
	"time"
)

func TestTeamRunsEachTaskOnce(t *testing.T) {
	for _, workers := range []int{1, 2, 5} {
		team, counts := NewTeam(workers), make([]int, 9)
		for round := range 300 {
			n := 1 + round%len(counts)
			clear(counts)
			team.Each(n, func(i int) { counts[i]++ })
			for i, count := range counts[:n] {
				if count != 1 {
					t.Fatalf("%d workers, round %d: task %d ran %d times", workers, round, i, count)
				}
			}
		}
		team.Dismiss()
	}
}

// Each loop here can end only if a helper takes one of its tasks.
func TestTeamReplacesHelpersThatLeft(t *testing.T) {
	team := NewTeam(2)
	for range 3 {
		var both sync.WaitGroup
		both.Add(2)
		team.Each(2, func(int) {
			both.Done()
			both.Wait()
		})
		for start := time.Now(); team.present[1].Load(); time.Sleep(patience) {
			if time.Since(start) > time.Minute {
				t.Fatal("an idle helper never left")
			}
		}
	}
}

func TestTeamRaisesAPanicInTheCaller(t *testing.T) {
	team := NewTeam(3)
	defer func() {
		if p := recover(); p != "task 2" {
			t.Errorf("recovered %v", p)
		}
	}()
	team.Each(4, func(i int) {
		if i == 2 {
			panic("task 2")
		}
	})
}
