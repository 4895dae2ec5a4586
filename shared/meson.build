subdir('util')
subdir('store')
