# For TileLang's repository: judge every pull request on a hosted runner with no GPU.
# The pull request's code is executed, so never move this to pull_request_target, and give it no secrets.
name: tilegate

on:
  pull_request:
    paths: ["tilelang/**", "src/**", "3rdparty/**", "cmake/**", CMakeLists.txt, pyproject.toml]
  # Pull requests can read only the caches that main has written, and this writes them.
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: tilegate-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 360 # a change to C++ has to be built
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.TILEGATE_REPOSITORY }}
          ref: ${{ vars.TILEGATE_REF }}
          path: tilegate
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: tilelang
          fetch-depth: 2
          persist-credentials: false
      - name: Find the commit that this one was merged into
        id: base
        run: echo "commit=$(git -C tilelang rev-parse HEAD^1)" >> "$GITHUB_OUTPUT"
      - run: sudo apt-get update -qq && sudo apt-get install -qq ccache
      - uses: ./tilegate
        with:
          base: ${{ github.server_url }}/${{ github.repository }}@${{ steps.base.outputs.commit }}
          head: ${{ github.server_url }}/${{ github.repository }}@${{ github.sha }}
          waivers: ${{ hashFiles('tilelang/.github/tilegate.toml') && 'tilelang/.github/tilegate.toml' || '' }}
