description: The target API. Gathers the pages in a staging folder, and publishes the file with the last one.

feed:
  request: {method: POST, path: /warehouse-files}

flow:
  - name: Paths
    set:
      staged: path`staging/orders-${work.headers.batchExecutionId}.jsonl`
      published: path`warehouse/orders-${work.headers.batchExecutionId}.jsonl`
  - name: Write
    add: {type: file, parser: jsonl}
    params:
      filePath: work.staged
      # The first page starts the file, and the others go on with it.
      append: work.headers.firstPage != "true"
    each: work.body
  - if: work.headers.lastPage == "true"
    then:
      - name: Publish
        move: {from: work.staged, to: work.published}
