opscope_layer(opscope_layouts layouts USES opscope_steps)
