daemon_sources += files(
  'construct.c', 'dictionary.c', 'ledger.c', 'outbox.c', 'parcel.c', 'series.c', 'timebase.c', 'timeline.c',
  'inlined.c',
)
