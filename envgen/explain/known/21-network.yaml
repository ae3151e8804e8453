title: Certificates, proxies and downloads
rules:
  - id: certificate-expired
    match: ['(?i)certificate has expired|certificate is not yet valid|uses expired certificate|Issued certificate has expired|CERT_HAS_EXPIRED']
    examples: ["curl: (60) SSL certificate problem: certificate has expired"]
    cause: A TLS certificate is out of date. The CA bundle is too old, the clock is wrong, or the server's own has expired.
    fix: "Check the clock, and update the ca-certificates package or use a newer `base`."
  - id: certificate
    match:
      - '(?i)certificate[ _]verif(y|ication)[ _]failed|SSL certificate problem|unable to get (local )?issuer certificate|self.signed certificate'
      - 'x509: certificate|unable to find valid certification path|unable to verify the first certificate|SELF_SIGNED_CERT|UNABLE_TO_GET_ISSUER|certificate (is )?not trusted|UnknownIssuer|PKIX path building failed|certificate is NOT trusted|CondaSSLError|SSL peer certificate or SSH'
      - 'cannot verify \S+ certificate|certificate of \S+ is not trusted|certificate issuer (is not recognized|has been marked)|SEC_E_UNTRUSTED_ROOT'
      - 'error setting certificate|Problem with the SSL CA cert|No system certificates available|no alternative certificate subject name|hostname \S+ doesn''t match|Could not find a suitable TLS CA'
    examples: ["[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed: unable to get local issuer certificate", "fatal: unable to access 'https://git.example/x.git/': SSL certificate problem: unable to get local issuer certificate"]
    cause: The server's TLS certificate is not trusted. Usually a proxy re-signs the traffic, and its CA certificate is not installed.
    fix: "List the download under `apt`, `pip` or `sources`, and set SSL_CERT_FILE on the host. In your own Dockerfile, copy the CA as a .crt to /usr/local/share/ca-certificates, run update-ca-certificates, and set PIP_CERT, REQUESTS_CA_BUNDLE and CURL_CA_BUNDLE."
  - id: proxy
    match:
      - '(?i)Proxy ?Authentication Required|Tunnel connection failed|connect(ing)? to proxy|proxy (error|refused|authentication (failed|required))|407 (Proxy|authenticationrequired)|resolve proxy|CONNECT tunnel failed|from proxy after CONNECT|Proxy CONNECT aborted|Proxy tunneling failed'
      - 'returned error: 407|ProxyError[(:]|proxyconnect tcp|ProxySchemeUnknown|Unsupported proxy|check_hostname requires server_hostname|Missing dependencies for SOCKS|Invalid response from proxy|(Failed to|Could not) connect to \S*proxy|via \S+ after \d+ ms'
    examples: ["OSError('Tunnel connection failed: 407 Proxy Authentication Required')"]
    cause: The proxy cannot be reached, or refuses the request.
    fix: "Check the address, scheme and password in http_proxy, https_proxy and no_proxy, in upper and lower case. envgen uses the host's; `docker build` needs them as build arguments."
  - id: tls-handshake
    match: ['(?i)tlsv1[ _]alert[ _]protocol[ _]version|alert[ _]handshake[ _]failure|wrong[ _]version[ _]number|UNSAFE_LEGACY_RENEGOTIATION', 'gnutls_handshake\(\) failed|Unable to establish SSL connection|SSL_ERROR_SYSCALL|EOF occurred in violation of protocol|Could not create SSL/TLS secure channel|curl: \(35\)']
    examples: ["[SSL: TLSV1_ALERT_PROTOCOL_VERSION] tlsv1 alert protocol version"]
    cause: The TLS handshake failed. The client is too old for the server, or a proxy or firewall broke the connection.
    fix: "Check that https_proxy starts with http://. List the download under `apt`, `pip` or `sources`, so that the host fetches it."
  - id: centos-mirrors
    match: ['(resolve host:? |retrieve mirrorlist http://)mirrorlist\.centos\.org']
    examples: ["Could not resolve host: mirrorlist.centos.org; Unknown error"]
    cause: CentOS has reached its end of life, and its mirror list is gone.
    fix: "Drop `base` to build on Debian 12, or point the files in /etc/yum.repos.d at vault.centos.org."
  - id: dns
    match:
      - 'Temporary failure (resolving|in name resolution)|Name or service not known|nodename nor servname|getaddrinfo failed|No address associated with hostname'
      - '(?i)(could not|couldn''t|unable to|failed to) resolve (host|'')|lookup \S+( on \S+)?: (no such host|server misbehaving)|dns error|UnknownHostException|EAI_AGAIN|getaddrinfo ENOTFOUND|bad address ''|Something wicked happened resolving'
    examples: ["Temporary failure resolving 'mirror.example'"]
    cause: A host name could not be resolved. There is no network or DNS here, or the proxy was not passed on.
    fix: "`run` steps and source builds have no network: list the download under `apt`, `pip` or `sources`. Elsewhere, check the engine's DNS and pass the proxy variables in upper and lower case."
  - id: connection
    match:
      - '(Could not|Unable to|Failed to|Couldn''t|Cannot initiate the) connect(ion)? to (server|[\w.-]+(:\d|:http| port))'
      - '(?i)network is unreachable|no route to host|connection (timed out|refused)|Failed to establish a new connection|ConnectTimeout(Error)?[(:]|HTTP 000 CONNECTION FAILED|dial tcp \S+ (i/o timeout|connect: )|actively refused|Operation timed out|ECONNREFUSED|ETIMEDOUT|ENETUNREACH|TLS handshake timeout|Client\.Timeout exceeded'
    examples: ["Could not connect to mirror.example:80 (192.0.2.1), connection timed out"]
    cause: The server cannot be reached. There is no network here, the proxy was not passed on, or the server is down.
    fix: "`run` steps and source builds have no network: list the download under `apt`, `pip` or `sources`. Elsewhere, set http_proxy and https_proxy in upper and lower case, or use a mirror."
  - id: download-cut
    match: ['(?i)read timed out|read operation timed out|connection reset by peer|IncompleteRead\(|early EOF|RPC failed;|transfer closed with|ECONNRESET|failure when receiving data|Timeout was reached|unexpected disconnect while|Remote end closed connection|curl: \((18|28|52|56)\)']
    examples: ["ReadTimeoutError: HTTPSConnectionPool(host='mirror.example', port=443): Read timed out."]
    cause: The connection stalled or was cut during a transfer.
    fix: Try again, or use a nearer mirror.
  - id: rate-limit
    match: ['toomanyrequests|pull rate limit|(?i:429:? +(Client Error: )?Too Many Requests)|returned error: 429|rate limit exceeded']
    examples: ["toomanyrequests: You have reached your pull rate limit."]
    cause: The server is limiting how much this address may download.
    fix: Log in, wait, or use a mirror.
  - id: server-error
    match: ['(?i)\b50[0234]:? +(Server Error: )?(Internal Server Error|Bad Gateway|Service (Temporarily )?Unavailable|Gateway Time-?out)|returned error: 50\d|too many 50\d error']
    examples: ["HTTP Error 503: Service Unavailable"]
    cause: The server, or a proxy before it, is failing.
    fix: Try again later, or use another mirror.
  - id: credentials
    match: ['(?i)\b40[13]:? +(Client Error: )?(Unauthorized|Forbidden)|returned error: 40[13]|HTTP error 40[13]', 'could not read Username|Authentication failed for|Permission denied \(publickey|Host key verification failed|unauthorized: |no basic auth credentials|[Rr]epository (\S+ )?not found']
    examples: ["fatal: could not read Username for 'https://git.example': No such device or address"]
    cause: The server refused access. It wants credentials, or the address is wrong.
    fix: "Check the URL, and list the download under `pip` or `sources`, where the host's credentials are used."
  - id: git-protocol
    match: ['unauthenticated git protocol on port 9418']
    examples: ["The unauthenticated git protocol on port 9418 is no longer supported."]
    cause: GitHub no longer serves git:// addresses.
    fix: "Use https:// in `sources`; for submodules, set git's `url.https://github.com/.insteadOf` to git://github.com/."
  - id: git-revision
    match: ['Remote branch (?P<name>\S+) not found', 'pathspec ''(?P<name>[^'']+)'' did not match', '(couldn''t find remote ref|reference is not a tree:|not our ref|did not contain) (?P<name>[\w./-]*\w)']
    examples: ["fatal: Remote branch v0.55 not found in upstream origin"]
    cause: The repository has no branch, tag or commit $name.
    fix: "Correct `tag` in the `sources` entry; `git ls-remote URL` lists what exists."
  - id: checksum
    match: ['(?i)hash sum mismatch|DO NOT MATCH THE HASHES|(checksum|hash|sha256|md5) ?mismatch|checksums? did NOT match|Checksum was \w+ but wanted|does not match expected value|File has unexpected size']
    examples: ["E: Failed to fetch http://mirror.example/pool/a.deb  Hash Sum mismatch"]
    cause: A download does not have the expected checksum. It was damaged, a mirror is mid-update, or the file was replaced.
    fix: "Try again or use another mirror. If the file really changed and you trust it, run `envgen lock PROFILE --upgrade`."
  - id: bad-archive
    role: symptom
    match: ['not in gzip format|does not look like a tar archive|Unexpected EOF in archive|gzip: \S+ unexpected end of file|End-of-central-directory signature not found|BadZip[Ff]ile:|is not a bzip2 file']
    examples: ["gzip: stdin: not in gzip format"]
    cause: The archive is cut short, or is really an error page.
    fix: "Check its URL, and list it under `sources`, where it is checked against the lock."
