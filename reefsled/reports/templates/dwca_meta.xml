<?xml version="1.0" encoding="UTF-8"?>
<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">
{% for name, kind, terms in files %}
{% set tag = "core" if loop.first else "extension" %}
  <{{ tag }} encoding="UTF-8" fieldsTerminatedBy="," linesTerminatedBy="\n" fieldsEnclosedBy="&quot;" ignoreHeaderLines="1" rowType="{{ kind }}">
    <files><location>{{ name }}</location></files>
    <{{ "id" if loop.first else "coreid" }} index="0"/>
{% for term in terms %}
    <field index="{{ loop.index0 }}" term="{{ term }}"/>
{% endfor %}
  </{{ tag }}>
{% endfor %}
</archive>
