          # git reads private sources with this token, and sends it to github.com alone.
          GH_TOKEN: ${{ secrets.SOURCE_TOKEN || github.token }}
          GIT_CONFIG_COUNT: 1
          GIT_CONFIG_KEY_0: credential.https://github.com.helper
          GIT_CONFIG_VALUE_0: "!gh auth git-credential"
