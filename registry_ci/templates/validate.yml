name: validate

# This trigger runs the registry's own files with a token that can comment. registry-ci reads the
# pull request as data through the API. Never check out or run the pull request here.
on:
  pull_request_target:
    types: [opened, synchronize, reopened]
    branches: [<< branch | tojson >>]

permissions: {}

concurrency:
  group: validate-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      pull-requests: write
    steps:
<% include "setup-steps.yml" %>
      - name: Check the pull request
        run: registry-ci github
        env:
          GITHUB_TOKEN: ${{ github.token }}
<% if about.private %>
<% include "source-access.yml" %>
<% endif %>
