subdir('util')
subdir('store')
subdir('cuda')
subdir('timing')
