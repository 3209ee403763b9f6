<?xml version="1.0" encoding="UTF-8"?>
<eml:eml xmlns:eml="eml://ecoinformatics.org/eml-2.1.1" packageId="{{ id }}" system="reefsled" xml:lang="en">
  <dataset>
    <title>Benthic cover from seabed photos</title>
    <creator><positionName>Survey leader</positionName></creator>
    <abstract><para>{{ methods }}</para></abstract>
    <contact><positionName>Survey leader</positionName></contact>
    <methods><methodStep><description><para>{{ methods }}</para></description></methodStep></methods>
  </dataset>
</eml:eml>
