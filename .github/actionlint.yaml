# These are GitHub's own runners, but actionlint 1.7.12 is older than they are.
self-hosted-runner:
  labels: [ubuntu-26.04, ubuntu-26.04-arm]
