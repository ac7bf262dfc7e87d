// Package simulation holds only tests. They draw a line, a week of exports and some faults from a seed, run the line
// each day through the public API, and compare the targets with a model. docs/simulation.md says how to run them.
//
// # What varies
//
//   - People: joiners, movers, leavers and rehires. Changed keys, repeated rows, and a joiner who gets a leaver's unique address.
//   - Exports: a stray cell, a bad value, an empty link, a renamed or emptied column, and a cut, empty or missing file.
//   - The line: prune with its options, delta or resume, on feeds or loops. CSV or JSON, kinds of link, error handling, commit
//     groups and threads.
//   - One or two targets: an SQLite table, with or without batches, and a directory in memory, which has no undo and renames entries.
//   - Faults: refused writes or --limit. At any lookup, write or commit: a signal, a lost call, answer or connection, or a crash.
//
// A simulated crash makes every later call and commit fail. Package crashtest kills real processes. A seed does not fix the timing
// of threads, so a week with flowControl may need several tries to fail again.
//
// # What must hold
//
// After every run:
//
//   - Nobody who is in the source was deleted, and only the source's values were written.
//   - A lost or emptied column cleared nothing, unless the file or the target was too small to tell.
//   - Nobody was deleted if the source was not read whole, or if the guard had to refuse.
//   - Under prune.set, only people whom an earlier run marked were deleted.
//   - A run with a bad row did not succeed, and each tolerated failure is in the rejects.
//   - The journal accounts for each changed value. Only a fault leaves a change in doubt.
//
// After a run that failed only on known entries, everyone else matches the source, leavers included. After a clean run, with
// --allow-deletes if it needs that, the targets equal the model, and one more run writes nothing.
//
// Each day makes one of these comparisons: a dry run predicts the real run, batches equal a commit for every cycle, or threads equal
// one thread. It is left out where the outcome depends on timing, or on a write that only the target would refuse. On some days,
// apply must make no change outside its plan, even if the next export arrives meanwhile.
//
// Two smaller simulations each play one week for every 32. TestMapItems runs when, unique, sequence, ref and gather on SQLite,
// PostgreSQL or OpenLDAP, against the model in company_test.go. It plays each week again under delta, with runs that fail part way.
// TestGroups runs group, delta, validate and errors.report; each invoice must be booked whole, or reported with all its rows.
//
// # Adding to it
//
//   - A choice of the line: design, drawDesign and consistent in line_test.go, and designCuts in shrink_test.go.
//   - Something that happens to people or to a file: eventKind in staff_test.go or flawKind in export_test.go, and week_test.go.
//   - A fault: fault_test.go.
//   - A rule: rules_test.go, and in mistakes_test.go a line that breaks it.
package simulation
