# For any repository: each night, has upstream main regressed since the release that you use?
name: tilegate nightly

on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 360 # main's C++ usually has to be built
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TILEGATE_REPOSITORY }}
          ref: ${{ vars.TILEGATE_REF }}
          path: tilegate
          persist-credentials: false
      - run: sudo apt-get update -qq && sudo apt-get install -qq ccache
      - uses: ./tilegate
        with:
          base: 0.1.16
          head: https://github.com/tile-ai/tilelang@main
