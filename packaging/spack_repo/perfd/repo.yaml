repo:
  namespace: perfd
  api: v2.0
