view_sources = files(
  'counters.c',
  'critical_path.c',
  'derived.c',
  'efficiency.c',
  'findings.c',
  'hotspots.c',
  'job.c',
  'marks.c',
  'messages.c',
  'mpi.c',
  'processes.c',
  'ranks.c',
  'regions.c',
  'samples.c',
  'sched.c', 'sources.c',
  'stacks.c',
  'summary.c',
  'waits.c',
)

views = declare_dependency(
  link_with: static_library('views', view_sources,
    'brief.c', 'grouping.c', 'judge.c', 'judge_sched.c', 'noise.c', 'notes_collection.c', 'notes_failure.c',
    'notes_files.c', 'overview.c', 'paths.c', 'query.c', 'rank_text.c', 'sampled.c', 'view.c',
    dependencies: [analysis, libm, profile, render],
  ),
  dependencies: [analysis, libm, profile, render],
)
