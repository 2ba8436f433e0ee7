      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install pipkg
        run: |
          if ! grep -q '^[^#[:space:]]' .github/requirements.txt; then
            echo "::error file=.github/requirements.txt::Name a pinned source of pipkg in this file."
            exit 1
          fi
          python -m pip install --quiet --requirement .github/requirements.txt
