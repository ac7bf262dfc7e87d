// Command bench times Loopline beside hand-written programs and bulk loaders, and prints the table of
// docs/performance.md. Run it from anywhere in the module.
//
// A round trip is each time that a connection speaks after it has heard from the server. In the row requests, the time is that
// of the requests alone, and the memory that of the server. Beside -baseline, a row holds if it is at most a tenth slower.
//
// # Where the time goes
//
//   - csv: parsing has two fifths of the processor time, on one core. Expressions and encoding have a sixth each, on all cores.
//   - delta: a third parses, on one core. On the other, the digests take a quarter, and reading the snapshot a tenth.
//   - orders, pg-nested: the Flow's core is the limit. Over a third of it parses XML, with a new reader for each order.
//   - pg-load: the Flow, parsing and checking each value share two cores with COPY. The line waits for each of 100 commits.
//   - pg-same: over a quarter of the processor time decodes the rows that the lookups found.
//   - pg-changed: the script calls split, so it runs in the interpreter, which takes about a quarter of the processor time.
//   - ldap-same: the Flow starts only after the directory has been read, as any later entry might be a second match.
//   - guard-night, guard-load: a guarded run is a dry run that records each change, and then a real one that checks each.
//   - xml, read-xml: most of it finds the tags and gathers the values, on one core.
package main
