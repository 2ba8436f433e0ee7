<% include "publish-start.yml" %>
    permissions:
      contents: read
    steps:
      - name: Keep a private index out of a public repository
        if: ${{ !github.event.repository.private }}
        run: |
          echo "::error::registry.toml says that this registry is private, but anyone can read it."
          exit 1
<% include "setup-steps.yml" %>
      - name: Get the last build, if there is one
        uses: actions/checkout@v5
        continue-on-error: true
        with:
          ref: site
          path: _site
          persist-credentials: false
      - name: Build the index and the catalogue
        run: registry-ci build . --out _site
        env:
<% include "source-access.yml" %>
      - uses: actions/upload-artifact@v4
        with:
          name: site
          path: _site
          retention-days: 1

  # A Pages site is public even for a private repository, so the build goes to the branch `site`.
  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: site
      - name: Commit the build
        run: |
          git init --quiet --initial-branch site
          git config credential.helper '!gh auth git-credential'
          git config user.name 'github-actions[bot]'
          git config user.email 'github-actions[bot]@users.noreply.github.com'
          git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          if git fetch --quiet --depth 1 origin site; then git reset --soft FETCH_HEAD; fi
          git add --all
          git commit --quiet --allow-empty --message "Build $GITHUB_SHA"
          git push --quiet origin site
        env:
          GH_TOKEN: ${{ github.token }}
