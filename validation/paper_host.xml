<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- The laptop of Saraiva et al., arXiv:2508.13693. paper_models.py sets its speed for each model. -->
<platform version="4.1">
  <zone id="site" routing="Full">
    <host id="Intel_i5_11400H" speed="12Gf" core="6">
      <prop id="wattage_per_state" value="10:25:40"/>
      <prop id="wattage_off" value="1.0"/>
      <prop id="carbon_intensity" value="98.348"/>
    </host>
    <host id="master_host" speed="1Gf">
      <prop id="wattage_per_state" value="0:0:0"/>
    </host>
    <link id="lan" bandwidth="1000TBps" latency="0s"/>
    <route src="master_host" dst="Intel_i5_11400H"><link_ctn id="lan"/></route>
  </zone>
</platform>
