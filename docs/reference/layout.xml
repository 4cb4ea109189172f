<!-- Doxygen's menu, with links back to the rest of the site. -->
<doxygenlayout version="1.0">
  <navindex>
    <tab type="mainpage" visible="yes" title=""/>
    <tab type="namespacelist" visible="yes" title="Namespaces" intro=""/>
    <tab type="classlist" visible="yes" title="Classes" intro=""/>
    <tab type="filelist" visible="yes" title="Headers" intro=""/>
    <tab type="user" url="../index.html" title="Manual"/>
    <tab type="user" url="../python/index.html" title="Python reference"/>
  </navindex>
</doxygenlayout>
