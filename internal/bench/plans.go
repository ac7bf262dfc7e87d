package main

func planRows() []row {
	return []row{
		{
			id: "guard-night", title: "%s rows into PostgreSQL, 10% changed", size: 100e3, setUp: guardedNight,
			beside: "no guard", atMost: 2.2,
		},
		{id: "guard-load", title: "Into an empty table", size: 100e3, setUp: guardedLoad, beside: "no guard", atMost: 2.2},
		{id: "plan-apply", title: "%s adds to PostgreSQL", size: 1e6, setUp: planAndApply, memoryMiB: 200, tenth: timeGrows},
	}
}

const guard = "guard: {maxChanges: 10000000}\n"

func guardedNight(s *site) contest {
	plain := changedPostgres(s)
	guarded := plain.loopline
	guarded.run = s.line("guarded.yaml", guard+enrichingLine, counts{Modified: s.size / 10, Unchanged: s.size - s.size/10})
	return contest{loopline: guarded, check: plain.check, peer: plain.loopline}
}

func guardedLoad(s *site) contest {
	plain := loadPostgres(s)
	guarded := plain.loopline
	guarded.run = s.line("guarded.yaml", guard+postgresLine, counts{Added: s.size})
	return contest{loopline: guarded, check: plain.check, peer: plain.loopline}
}

func planAndApply(s *site) contest {
	load := loadPostgres(s)
	plan := s.command("", s.bench.loopline, "plan", "line.yaml", "--out", "load.plan")
	apply := s.command("", s.bench.loopline, "apply", "line.yaml", "load.plan")
	return contest{check: load.check, loopline: side{before: load.loopline.before, run: func() usage {
		planning, applying := plan(), apply()
		return usage{wall: planning.wall + applying.wall, cpu: planning.cpu + applying.cpu, peak: max(planning.peak, applying.peak)}
	}}}
}
