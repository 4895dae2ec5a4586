subdir('util')
subdir('store')
subdir('cuda')
