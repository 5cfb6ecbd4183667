# CTP's binary interface, which needs only the public headers.
tickwire_layer(tw_ctp_table FILES src/ctp/table/*.c)
set_target_properties(tw_ctp_table PROPERTIES C_VISIBILITY_PRESET hidden)
