<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- A SimGrid platform for carbonplug and Batsim. Edit it to match your cluster. -->
<platform version="4.1">
  <zone id="site" routing="Full">

    <!-- The hosts node0 to node31. For another kind of host, copy this cluster and its
         zoneRoute, with a new id and prefix.

         speed gives the flop/s of one core in each power state (pstate):
           0  on
           1  off
           2  shutting down, for 10 s
           3  booting, for 150 s
         A switch lasts one flop, so its speed is 1 divided by its seconds. -->
    <cluster id="compute" prefix="node" suffix="" radical="0-31" core="1"
             speed="1Gf, 1e-9f, 0.1f, 0.006666666666666667f"
             bw="100Gbps" lat="0s" router_id="compute_router">

      <!-- PLACEHOLDERS, unless you gave them: energy and carbon are only as good as these wattages.
           Measure a whole host at the plug or through its BMC.
           For each pstate, in watts, idle:epsilon:all_cores. Under load, a host draws
           epsilon + busy share of its cores * (all_cores - epsilon). -->
      <prop id="wattage_per_state" value="95:95:190, 10:10:10, 95:95:95, 142.5:142.5:142.5"/>
      <prop id="wattage_off" value="10"/>

      <!-- The pstates for off:shutting_down:booting. The +shutdown policies need them. -->
      <prop id="sleep_pstates" value="1:2:3"/>

      <!-- Grams of CO2e per kWh: a PLACEHOLDER too. For a time series, use carbon_intensity_file
           with a path relative to this file. The intensity option of a run overrides both. -->
      <prop id="carbon_intensity" value="300"/>

      <!-- What each host has, for jobs that ask for it. Without memory, there is no limit. -->
      <!-- <prop id="memory" value="256GiB"/> -->
      <!-- <prop id="gpus" value="4"/> -->
    </cluster>

    <!-- Batsim needs a host for its scheduler. It runs no jobs and is left out of the totals. -->
    <zone id="control" routing="Full">
      <host id="master_host" speed="1Gf">
        <prop id="wattage_per_state" value="0:0:0"/>
        <prop id="wattage_off" value="0"/>
      </host>
    </zone>

    <link id="uplink" bandwidth="1000TBps" latency="0s"/>
    <zoneRoute src="compute" dst="control" gw_src="compute_router" gw_dst="master_host">
      <link_ctn id="uplink"/>
    </zoneRoute>
  </zone>
</platform>
