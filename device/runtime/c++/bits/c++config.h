/*
 * There is no compiled C++ library to find std::string in, so its templates are instantiated here.
 */
#include_next <bits/c++config.h>

#undef _GLIBCXX_EXTERN_TEMPLATE
#define _GLIBCXX_EXTERN_TEMPLATE (-1)
