daemon_sources += files(
  'batch.c', 'construct.c', 'dictionary.c', 'inlined.c', 'ledger.c', 'outbox.c', 'parcel.c',
  'series.c', 'timebase.c', 'timeline.c',
)
