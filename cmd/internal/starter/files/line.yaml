# A line reads entries from its feed, and takes each one through its flow.
#
#   loopline run line.yaml --dry-run    shows what would change
#   loopline run line.yaml              changes it
#   loopline test                       runs the cases in line.test.yaml

# Stored state is kept under this name.
name: people

# Settings that steps share. ${NAME:-default} comes from the environment.
connectors:
  db: {type: sql, url: "${PEOPLE_DB:-sqlite:people.db}", create: true}

# Each row of the file becomes the entry "work".
feed:
  name: People
  iterate: {type: file, filePath: people.csv}

flow:
  # An update adds what is new and changes what differs, so a second run writes nothing.
  - name: Save
    update: {use: db, table: people}
    # The link finds the row that belongs to this entry.
    link: {id: work.id}
    # The map says what that row should hold. Each value is JavaScript.
    map:
      name: {from: work.name, required: true}
      email: work.email.toLowerCase()
