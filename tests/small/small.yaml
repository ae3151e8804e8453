description: A small image for tests
platform: linux/amd64
python: 3.7.5
pip: [six==1.16.0]
checks:
  - import: six
