package main

func commandRows() []row {
	return []row{{id: "check", title: "Checking the orders sample", setUp: checkSample, beside: "`loopline version`", atMost: 5}}
}

func checkSample(s *site) contest {
	s.write("line.yaml", s.ordersSample())
	return contest{
		loopline: side{run: s.command("", s.bench.loopline, "check", "line.yaml")},
		peer:     side{run: s.command("", s.bench.loopline, "version")},
		// Runs of a few milliseconds vary more, and cost little.
		rounds: 7 * s.bench.runs,
	}
}
