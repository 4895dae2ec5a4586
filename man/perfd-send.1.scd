perfd-send(1) "perfd"

# NAME

perfd-send - deliver recordings to a collector

# SYNOPSIS

*perfd send* [_OPTIONS_] _RECORDING_...

# DESCRIPTION

Delivers recordings that are on disk to *perfd-collect*(1), which stores only what it lacks. They
stay where they are. Use it for what a job could not send while the collector was away.

# OPTIONS

As for *perfd-run*(1), these may also come from variables or the config file.

; man/refresh: options of send
*--send-to* _URL_
	perfd://HOST:PORT or nats://HOST:PORT,... A job then keeps a local copy only with *-o*.

*--token-file* _FILE_
	Holds the collector's or NATS's token. In a config file it may stand itself, as *token*.

*--fingerprint* _SHA256_
	Trust the collector's certificate only if it has this one.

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

*--send-wait* _TIME_
	At the end, how long to wait for a collector that is away (default: 10s).

*--config* _FILE_
	Read options from this file.

*-q*, *--quiet*
	Print only warnings and errors.
; end

# EXAMPLES

```
perfd send lmp-4711.0.perfd --config ~/profiles/collector.conf
```

# SEE ALSO

*perfd*(1), *perfd-collect*(1), *perfd-run*(1)
