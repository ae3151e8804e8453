# What is left out of a directory that a profile names, because it is known to hold credentials.

# The ends of paths, in any letter case. A directory is left out whole.
paths:
  - .env
  - .env.*
  - .env-*
  - .env~
  - .envrc
  - .git
  - .git-credentials
  - .netrc
  - _netrc
  - .pypirc
  - .npmrc
  - .pgpass
  - .vault-token
  - .ssh
  - .gnupg
  - id_rsa
  - id_dsa
  - id_ecdsa
  - id_ecdsa_sk
  - id_ed25519
  - id_ed25519_sk
  - .aws
  - .azure
  - .kube
  - .boto
  - .s3cfg
  - .docker/config.json
  - .config/gcloud
  - .config/gh
  - application_default_credentials.json
  - rclone.conf
  - kaggle.json
  - .huggingface/token
  - huggingface/token
  - huggingface/stored_tokens
  - .streamlit/secrets.toml

# Names that match the above, but that people commit on purpose.
harmless: [.env.example, .env.sample, .env.template, .env.dist, .env.defaults, .env-example, .env-sample]

# Files that are left out only if a URL or a setting in them holds a login or a token.
configurations: [pip.conf, pip.ini, uv.toml, .condarc, .mambarc, .gitconfig, .gitmodules, requirements*.txt, '*.env']

# A private key under whatever name: how such a file starts, and what is then somewhere in it. Source trees are not
# searched, since their tests hold some.
beginnings: ['\s*-----BEGIN ', 'Bag Attributes', 'PuTTY-User-Key-File-', '\s*\{\s*"type":\s*"service_account"']
contents: ['-----BEGIN [A-Z ]*PRIVATE KEY', 'Private-Lines:', '"service_account"']
