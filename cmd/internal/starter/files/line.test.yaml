# "loopline test" runs these cases against line.yaml. The given entries stand in
# for the file and the database, by the name of a step or of a connector.
cases:
  - name: adds someone new
    given:
      People:
        - {id: 7, name: Dana Demo, email: Dana@Example.com, teams: ""}
    writes:
      Save:
        - add: {id: 7, name: Dana Demo, email: dana@example.com}

  - name: changes only what differs
    given:
      People:
        - {id: 7, name: Dana Demo, email: new@example.com, teams: ""}
      Save:
        - {id: 7, name: Dana Demo, email: old@example.com}
    writes:
      Save:
        - modify: {email: new@example.com}
          where: {id: 7}

  - name: refuses a row without a name
    given:
      People:
        - {id: 8, name: "", email: nobody@example.com, teams: ""}
    error: required
