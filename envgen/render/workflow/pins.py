"""Other people's code that a workflow runs, each by a hash."""

ACTIONS = {
    "cache": "actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5",
    "checkout": "actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2",
    "download": "actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1",
    "python": "actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0",
    "upload": "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1",
}

# Its release is downloaded directly, since Anchore's action, however it is pinned, runs a script from a branch.
GRYPE = {
    "version": "0.110.0",
    "amd64": "aaa98d27d2d7efd9317c6a1ad6d9b15f3e65bab320e7d03bde41e251387bb71c",
    "arm64": "804041ee69f119022e3e866741a558eae6f2df372a5dc1a5376d456d16f8c931",
}
