flow:
  - updte: db
