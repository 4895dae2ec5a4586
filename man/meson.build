scdoc = find_program('scdoc', native: true, required: get_option('man-pages'))
if not scdoc.found()
  subdir_done()
endif

# Each page, and the other names that lead to it.
pages = {
  'perfd.1': [],
  'perfd-run.1': [],
  'perfd-attach.1': [],
  'perfd-report.1': [],
  'perfd-top.1': [],
  'perfd-stacks.1': [],
  'perfd-export.1': [],
  'perfd-diff.1': [],
  'perfd-collect.1': [],
  'perfd-send.1': [],
  'perfd-list.1': [],
  'perfd-doctor.1': [],
  'perfd_begin.3': [
    'perfd_end', 'perfd_region_id', 'perfd_enter', 'perfd_leave', 'PERFD_SCOPE',
    'perfd_scope_enter', 'perfd_scope_leave',
  ],
  'perfd_counter_id.3': ['perfd_counter_add', 'perfd_counter_set'],
  'perfd_mark.3': [],
  'perfd_pause.3': ['perfd_resume'],
  'perfd_plugin.3': ['perfd_plugin_host'],
  'gptl.3': [
    'GPTLinitialize', 'GPTLfinalize', 'GPTLis_initialized', 'GPTLreset', 'GPTLenable',
    'GPTLdisable',
  ],
  'GPTLsetoption.3': [
    'GPTLsetutr', 'GPTLevent_name_to_code', 'GPTLevent_code_to_name', 'GPTL_PAPIlibraryinit',
  ],
  'GPTLstart.3': [
    'GPTLstop', 'GPTLstart_handle', 'GPTLstop_handle', 'GPTLstartf', 'GPTLstopf',
    'GPTLstartf_handle', 'GPTLstopf_handle', 'GPTLstartstop_vals', 'GPTLstartstop_valsf',
    'GPTLbarrier', 'GPTLprefix_set', 'GPTLprefix_setf', 'GPTLprefix_unset',
  ],
  'GPTLpr.3': [
    'GPTLpr_file', 'GPTLpr_summary', 'GPTLpr_summary_file', 'GPTLprint_mode_set',
    'GPTLprint_mode_query', 'GPTLpr_set_append', 'GPTLpr_set_write', 'GPTLpr_query_append',
    'GPTLpr_query_write',
  ],
  'GPTLquery.3': [
    'GPTLquerycounters', 'GPTLget_wallclock', 'GPTLget_eventvalue', 'GPTLget_nregions',
    'GPTLget_regionname',
  ],
  'GPTLstamp.3': ['GPTLget_memusage', 'GPTLprint_memusage'],
}

foreach page, aliases : pages
  section = page.split('.')[-1]
  folder = get_option('mandir') / 'man' + section
  custom_target(
    page,
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: folder,
    install_tag: 'man',
  )
  foreach alias : aliases
    install_symlink(alias + '.' + section, pointing_to: page, install_dir: folder,
                    install_tag: 'man')
  endforeach
endforeach
