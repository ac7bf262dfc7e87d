<?xml version="1.0" encoding="UTF-8"?>
<counts>
  <count store="South" sku="007-A">
    <quantity>0</quantity>
    <counted>2024-03-26</counted>
  </count>
  <count store="South" sku="809-G">
    <quantity>35</quantity>
    <counted>2024-03-26</counted>
  </count>
</counts>
