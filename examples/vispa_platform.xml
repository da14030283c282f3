<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- A synthetic cluster for vispa_study.py. It is not VISPA's: the layout is chosen to give the paper's
     packing factors, and the wattages are assumed. As in the paper, hosts switch off and on in no time. -->
<platform version="4.1">
  <zone id="site" routing="Full">
    <!-- Holds 3 jobs as requested and 12 right-sized, by its GPU memory: a factor of 4. -->
    <cluster id="small" prefix="small" suffix="" radical="0-7" core="16" speed="1Gf" bw="10Gbps" lat="0s">
      <prop id="memory" value="128GiB"/>
      <prop id="gpus" value="2"/>
      <prop id="gpu_memory" value="24GiB"/>
      <prop id="wattage_per_state" value="90:110:250"/>
      <prop id="gpu_wattage" value="15:200"/>
      <prop id="wattage_off" value="5"/>
    </cluster>
    <!-- Holds 10 jobs by its GPU memory, and 22 right-sized by its memory: a factor of 2.2. -->
    <cluster id="large" prefix="large" suffix="" radical="0-3" core="32" speed="1Gf" bw="10Gbps" lat="0s">
      <prop id="memory" value="192GiB"/>
      <prop id="gpus" value="4"/>
      <prop id="gpu_memory" value="80GiB"/>
      <prop id="wattage_per_state" value="150:180:450"/>
      <prop id="gpu_wattage" value="15:200"/>
      <prop id="wattage_off" value="5"/>
    </cluster>
  </zone>
</platform>
