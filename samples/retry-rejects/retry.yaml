name: expenses-retry
description: Feeds the rejected expenses through the same flow again.

# What fails again replaces the file when the run ends. If nothing does, the file is emptied.
# A run that stops early leaves it as it was.
errors: {max: -1, rejects: out/rejects.jsonl}

feed:
  name: Rejects
  # Each line's "entry" is the entry as the feed gave it.
  iterate:
    type: file
    filePath: out/rejects.jsonl
    parser: {type: jsonl, record: entry}

flow:
  - name: Again
    line: line.yaml
