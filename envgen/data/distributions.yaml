# The systems that envgen makes a base of, where a profile names no `base`. The first is the default.
debian-12:
  vendor: debian
  version: "12"
  title: Debian 12          # part of the history, and so of the ID, of every image on it
  image: debian:12-slim     # where the standalone Dockerfile starts
  glibc: "2.36"
  suites:                   # by archive
    debian: [bookworm, bookworm-updates]
    debian-security: [bookworm-security]
  keyring: debian-12.gpg    # the public keys that sign them, from the debian-archive-keyring package
  snapshots: http://snapshot.debian.org/archive
  # With the packages that it marks as required, these make what `image` holds, plus what downloads need.
  base_packages: [apt, bzip2, ca-certificates, usr-is-merged]
