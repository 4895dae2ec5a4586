perfd-collect(1) "perfd"

# NAME

perfd-collect - receive recordings from other nodes

# SYNOPSIS

*perfd collect --dir* _DIR_ [*--listen* _HOST_:_PORT_ | *--nats* _URL_] [_OPTIONS_]

# DESCRIPTION

Receives recordings while their jobs run, over TLS or through NATS JetStream. The nodes then write
nothing to a shared file system. The files are those that the nodes would have written, so every
verb reads them.

It logs to standard error, and ends at SIGINT, SIGTERM or SIGHUP. It may be killed at any time:
started again on the same folder, it goes on where it was.

# OPTIONS

; man/refresh: options of collect
*--dir* _DIR_
	Where the recordings go.

*--listen* _HOST_:_PORT_
	With no host, on every network; port 0 is a free one (default: 127.0.0.1:0).

*--advertise* _HOST_
	The name by which nodes reach this machine, if it is not its own.

*--max-senders* _N_
	How many daemons may be connected at once (default: 16384).

*--nats* _URL_
	Do not listen, but take recordings from JetStream at nats://HOST:PORT,....

*--token-file* _FILE_
	Holds the collector's or NATS's token. In a config file it may stand itself, as *token*.

*--tls-ca* _FILE_
	With no fingerprint, trust this authority; except for NATS, in place of the system's.

*--tls-cert* _FILE_
	The certificate to show to NATS, or a listening collector's in place of its own.

*--tls-key* _FILE_
	Its key, unless that is in the same file.

*--nats-user* _NAME_
	The user for NATS, or the public half of an NKey.

*--nats-password-file* _FILE_
	Holds that user's password. In a config file it may stand itself, as *nats-password*.

*--nats-creds* _FILE_
	A .creds file for NATS, or the seed of an NKey.

*--config* _FILE_
	Read options from this file.

*-q*, *--quiet*
	Print only warnings and errors.
; end

# FILES

_DIR_/_NAME_.perfd
	A recording.

_DIR_/collector.conf
	Written with mode 600 once the collector is ready. It has the address, token and fingerprint
	that a sender needs, for *--config*.

_DIR_/collector.pem, _DIR_/collector.token
	Its own certificate and token, made at the first start. Delete them to get new ones.

# EXAMPLES

```
perfd collect --dir ~/profiles --listen :0 &
srun perfd-run --config ~/profiles/collector.conf -- ./app
```

# SEE ALSO

*perfd*(1), *perfd-run*(1), *perfd-send*(1)
