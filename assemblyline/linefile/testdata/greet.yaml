vars: {who: world}
flow:
  - script: console.log("hello,", vars.who)
