COMPILER = $(CC)
SUFFIX = exe
NEED_COMPILER = $(call need,$(COMPILER),gcc,gcc)
