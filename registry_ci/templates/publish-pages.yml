<% include "publish-start.yml" %>
    permissions:
      contents: read
      pages: read
    steps:
      - name: Keep a private registry off GitHub Pages
        if: github.event.repository.private
        run: |
          echo "::error::A Pages site is public. Use the workflow of registry-ci init --private."
          exit 1
<% include "setup-steps.yml" %>
      - uses: actions/configure-pages@v5
        id: pages
      - name: Build the index and the catalogue
        run: registry-ci build . --out _site --url "$INDEX" --previous "$INDEX"
        env:
          INDEX: ${{ steps.pages.outputs.base_url }}/index.json
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _site

  deploy:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/deploy-pages@v4
        id: deployment
