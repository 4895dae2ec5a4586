daemon_sources += files(
  'dictionary.c', 'ledger.c', 'outbox.c', 'parcel.c', 'series.c', 'timebase.c', 'timeline.c',
)
