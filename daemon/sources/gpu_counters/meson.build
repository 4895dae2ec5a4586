has_pm_sampling = cuda_headers.found() and cc.has_member('CUpti_PmSampling_SetConfig_Params',
  'hwBufferAppendMode', prefix: '#include <stdbool.h>\n#include <cupti_pmsampling.h>',
  dependencies: cuda_headers)

daemon_sources += files('source.c')
if has_pm_sampling
  pm_sampling_headers = declare_dependency(
    compile_args: '-idirafter' + meson.current_source_dir() / 'shim',
    dependencies: cuda_headers,
  )
  daemon_dependencies += declare_dependency(
    link_with: static_library('gpu-counters', 'api.c', 'catalog.c', 'chip.c', 'device.c', 'sampler.c',
      dependencies: [pm_sampling_headers, cupti_finder, util],
    ),
    dependencies: cupti_finder,
  )
else
  daemon_sources += files('absent.c')
endif
summary('Counters', has_pm_sampling, section: 'GPU', bool_yn: true)
