# Written by envgen. To bring it up to date, or with --check to see whether it is:
#   envgen ci '*' --install . --tag latest --all-routes --no-updates --free-disk --set gpu-dump:source/cuda_archs=7.0 --exclude npu --exclude npu-dump --exclude tf-1.6-windows --on weekly -o .github/workflows/images.yml
name: envgen

on:
  schedule:
    - cron: "23 4 * * 1"
  workflow_dispatch:

permissions: {}

# One run at a time for each branch. A newer run stops an older one, but not on the default branch.
concurrency:
  group: ${{ github.workflow_ref }}
  cancel-in-progress: ${{ github.event_name != 'schedule' && github.ref != format('refs/heads/{0}', github.event.repository.default_branch) }}

defaults:
  run:
    shell: bash

env:
  ENVGEN_INSTALL: "."

jobs:
  plan:
    name: choose the images
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      jobs: ${{ steps.choose.outputs.jobs }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
          fetch-depth: 0

      - &python
        uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
        with:
          python-version: "3.12"

      - &install
        name: Install envgen
        run: |
          python -m pip install -- "$ENVGEN_INSTALL"

      # With no such commit, every image is built.
      - name: Find the commit to compare with
        id: base
        env:
          DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
        run: |
          case "$GITHUB_EVENT_NAME $GITHUB_REF" in
            "pull_request "*) commit=HEAD^ ;;
            "push "*)
              commit=$(git merge-base HEAD "origin/$DEFAULT_BRANCH") || commit= ;;
            *) commit= ;;
          esac
          echo "commit=$commit" >> "$GITHUB_OUTPUT"

      - name: Choose the images, and list the package changes
        id: choose
        env:
          SINCE: ${{ steps.base.outputs.commit }}
          JOBS: |
            - {id: gpu-dump-binary, profile: gpu-dump, route: binary, runner: ubuntu-24.04, minutes: 120, locked: true, push: true, cache: true, tag: latest}
            - {id: gpu-dump-source, profile: gpu-dump, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest-source, sets: ["cuda_archs=7.0"]}
            - {id: gpu-dump-modern-binary, profile: gpu-dump-modern, route: binary, runner: ubuntu-24.04, minutes: 120, locked: true, push: true, cache: true, tag: latest}
            - {id: hdf5-source, profile: hdf5, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tf-1.6-binary, profile: tf-1.6, route: binary, runner: ubuntu-24.04, minutes: 120, locked: true, push: true, cache: true, tag: latest}
            - {id: tf-1.6-gpu-binary, profile: tf-1.6-gpu, route: binary, runner: ubuntu-24.04, minutes: 360, locked: true, push: false, cache: false}
            - {id: tvm-binary, profile: tvm, route: binary, runner: ubuntu-24.04, minutes: 120, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.1-source, profile: tvm-v0.1, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.2-source, profile: tvm-v0.2, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.3-source, profile: tvm-v0.3, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.4-source, profile: tvm-v0.4, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.5-source, profile: tvm-v0.5, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.6-source, profile: tvm-v0.6, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.7-source, profile: tvm-v0.7, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.8-source, profile: tvm-v0.8, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
            - {id: tvm-v0.9-source, profile: tvm-v0.9, route: source, runner: ubuntu-24.04, minutes: 360, locked: true, push: true, cache: true, tag: latest}
        run: envgen ci --jobs "$JOBS" --install "$ENVGEN_INSTALL" --since "$SINCE"

  current:
    name: this workflow is up to date
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - &checkout
        uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - *python
      - *install

      - name: Compare it with what envgen would write
        run: |
          envgen ci '*' --install . --tag latest --all-routes --no-updates --free-disk \
            --set gpu-dump:source/cuda_archs=7.0 --exclude npu --exclude npu-dump --exclude tf-1.6-windows \
            --on weekly -o .github/workflows/images.yml --check

  image:
    name: ${{ matrix.id }}
    needs: plan
    if: >-
      needs.plan.outputs.jobs != '[]'
      && !(github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
    runs-on: ${{ matrix.runner }}
    timeout-minutes: ${{ matrix.minutes }}
    permissions:
      contents: read
      packages: read # to pull an image that was built before
    strategy: &matrix
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.jobs) }}
    env: &job
      PROFILE: ${{ matrix.profile }}
      ROUTE: ${{ matrix.route }}
      JOB_SET_1: ${{ matrix.sets[0] }}
      ENVGEN_REGISTRY: ${{ matrix.registry || format('ghcr.io/{0}', github.repository) }}
    steps:
      - &make-room
        name: Make room on the disk
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL

      - *checkout
      - *python
      - *install

      # So that its cache and its logs hold nothing of another job's, even on a runner that jobs share.
      - &store
        name: Use a store of this job's own
        run: echo "ENVGEN_CACHE_DIR=$RUNNER_TEMP/envgen" >> "$GITHUB_ENV"

      # A scheduled run starts from nothing, so that a link that has died shows up.
      - &cache
        name: Cache the store
        if: matrix.cache && github.event_name != 'schedule'
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: ${{ runner.temp }}/envgen
          key: envgen/${{ matrix.id }}/${{ github.sha }}
          restore-keys: envgen/${{ matrix.id }}/

      - name: Log in to read
        id: login
        continue-on-error: true # the image is then built here
        env:
          REGISTRY_USERNAME: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.GITHUB_TOKEN }}
        run: &login |
          if [ -n "$REGISTRY_PASSWORD" ]; then
            docker login "${ENVGEN_REGISTRY%%/*}" --username "$REGISTRY_USERNAME" --password-stdin <<< "$REGISTRY_PASSWORD"
            echo 'done=true' >> "$GITHUB_OUTPUT"
          fi

      # The checks are the next step's, which writes its reports even if one fails.
      - &build
        name: Build, or pull the registry's image
        env:
          LOCKED: ${{ matrix.locked && '--locked' || '' }}
          AFRESH: ${{ github.event_name == 'schedule' && '--no-pull' || '' }}
        run: |
          envgen build "$PROFILE" --route "$ROUTE" ${JOB_SET_1:+"--set=$JOB_SET_1"} ${LOCKED:+"$LOCKED"} ${AFRESH:+"$AFRESH"} --no-verify
          : > "$GITHUB_STEP_SUMMARY" # only a failure belongs there; the verdict follows

      - &verify
        name: Verify
        run: |
          envgen verify "$PROFILE" --route "$ROUTE" ${JOB_SET_1:+"--set=$JOB_SET_1"} \
            --junit "$RUNNER_TEMP/reports/junit.xml" --html "$RUNNER_TEMP/reports/report.html"

      - &gather
        name: Gather the logs and the SBOM
        if: ${{ !cancelled() }}
        run: |
          mkdir -p "$RUNNER_TEMP/reports"
          if [ -d "$RUNNER_TEMP/envgen/logs" ]; then mv "$RUNNER_TEMP/envgen/logs" "$RUNNER_TEMP/reports/"; fi
          envgen sbom "$PROFILE" --route "$ROUTE" ${JOB_SET_1:+"--set=$JOB_SET_1"} --installed -o "$RUNNER_TEMP/reports/sbom.cdx.json"

      - &grype
        name: Install Grype
        continue-on-error: true
        working-directory: ${{ runner.temp }}
        env:
          RELEASE: https://github.com/anchore/grype/releases/download/v0.110.0/grype_0.110.0
          SHA256_amd64: aaa98d27d2d7efd9317c6a1ad6d9b15f3e65bab320e7d03bde41e251387bb71c
          SHA256_arm64: 804041ee69f119022e3e866741a558eae6f2df372a5dc1a5376d456d16f8c931
          ARCH: ${{ runner.arch == 'ARM64' && 'arm64' || 'amd64' }}
        run: |
          curl --fail --silent --show-error --location --retry 3 --output grype.tar.gz "${RELEASE}_linux_$ARCH.tar.gz"
          sha256sum --check <<< "$(printenv "SHA256_$ARCH")  grype.tar.gz"
          tar -xzf grype.tar.gz grype

      # To accept an advisory, list it under `ignore` in .grype.yaml, at the top of the repository.
      - &scan
        name: Scan
        continue-on-error: true
        env:
          GRYPE_CHECK_FOR_APP_UPDATE: "false"
        run: |
          "$RUNNER_TEMP/grype" "sbom:$RUNNER_TEMP/reports/sbom.cdx.json" --only-fixed --sort-by severity \
            --output "table=$RUNNER_TEMP/reports/advisories.txt" --output "json=$RUNNER_TEMP/reports/advisories.json"

      - &advisories
        name: List the advisories
        if: ${{ !cancelled() }}
        run: |
          table=$RUNNER_TEMP/reports/advisories.txt
          if [ -s "$table" ]; then
            printf '### Advisories that have a fix\n\n'
            sed -e 's/^/    /' -e "101{s/.*/    The rest are in this job's artifact./;q}" "$table"
          else
            echo '### The scan did not run'
          fi | tee -a "$GITHUB_STEP_SUMMARY"

      - &keep
        name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: envgen-${{ matrix.id }}
          path: ${{ runner.temp }}/reports
          overwrite: true

      - &logout
        name: Log out
        if: always() && steps.login.outputs.done
        run: docker logout "${ENVGEN_REGISTRY%%/*}"

      # The cache is saved after the last step.
      - &prune
        name: Prune the store to what this image needs
        if: matrix.cache && github.event_name != 'schedule'
        run: envgen cache prune

  # The same on the default branch. Only this job can write to the registry, and no pull request starts it.
  publish:
    name: publish ${{ matrix.id }}
    needs: plan
    if: >-
      needs.plan.outputs.jobs != '[]' && github.event_name != 'pull_request'
      && (github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch))
    runs-on: ${{ matrix.runner }}
    timeout-minutes: ${{ matrix.minutes }}
    permissions:
      contents: read
      packages: write # to push
    strategy: *matrix
    env: *job
    steps:
      - *make-room
      - *checkout
      - *python
      - *install
      - *store
      - *cache

      - name: Log in to write
        id: login
        if: matrix.push
        env:
          REGISTRY_USERNAME: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.GITHUB_TOKEN }}
        run: *login

      - *build
      - *verify
      - *gather
      - *grype
      - *scan
      - *advisories
      - *keep

      - name: Push
        if: matrix.push
        env:
          TAG: ${{ matrix.tag }}
        run: GITHUB_STEP_SUMMARY='' envgen push "$PROFILE" --route "$ROUTE" ${JOB_SET_1:+"--set=$JOB_SET_1"} --tag "$TAG"

      - *logout
      - *prune

  # The one check for branch protection to require. It passes when there is no image to build.
  result:
    name: all images
    needs: [plan, current, image, publish]
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - name: Fail unless every job passed or had nothing to do
        env:
          RESULTS: ${{ join(needs.*.result, ' ') }}
        run: |
          echo "$RESULTS"
          [[ $RESULTS != *failure* && $RESULTS != *cancelled* ]]
