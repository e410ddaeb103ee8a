batchsweep_layer(page output)

include(Embed)
batchsweep_embed(page page_skeleton skeleton.html)
batchsweep_embed(page page_style style.css)
batchsweep_embed(page page_script base.js table.js plot.js)
